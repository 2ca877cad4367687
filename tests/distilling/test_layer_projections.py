from distill.distilling.layer_projections import fit_layer_loss
from distill.model.checkpoint import Checkpoint
from distill.model.reopening import reopen
from distill.teaching.labeller import Labeller
from distill.training.loss import LayerLoss, Objective


def test_fitted_projections_explain_much_of_the_teachers_states(tiny_run, dev_sentences):
    model, labeller = reopen(tiny_run / "parser"), Labeller(Checkpoint.load(tiny_run / "teacher"))
    taught = labeller.label([sentence.forms for sentence in dev_sentences])
    layer_loss = LayerLoss(model.config.encoder.hidden, labeller.state_width, weight=1)

    def loss(layers):
        objective = Objective(
            model.network, model.batcher, smoothing=0, piece_dropout=0, layer_loss=layers
        )
        return objective(objective.collate(taught)).item()

    at_zero = loss(layer_loss) - loss(None)
    fit_layer_loss(layer_loss, model, taught)
    assert loss(layer_loss) - loss(None) < 0.6 * at_zero
