"""The sweep: its space, rounds, study, trials, workers and front."""
