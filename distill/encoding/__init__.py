"""Words to pieces, annotations to classes, scores to trees."""
