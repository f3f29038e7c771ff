"""A classifier in training, as the loop sees it."""

import numpy as np

from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Calibration
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.diagnosis import warn_of_weaknesses
from lexloom.models.classifier.learning.trainer import Trainer
from lexloom.models.classifier.learning.transfer import Transfer
from lexloom.models.classifier.learning.validation import Assessment, Trial, assess
from lexloom.models.pretrained import match
from lexloom.runtime.threads import run_tasks
from lexloom.training.run import Run


class BagLearner:
    """With folds, a network for each is trained beside the one that is kept, to validate it."""

    def __init__(self, run: Run, data: TrainingData) -> None:
        self.data, self.options = data, run.options
        run.default(**defaults.for_training(run.options, data.shape))
        # A few hundred held-out texts can calibrate, but cannot tell one good epoch from another.
        self.schedule = run.schedule(warmup=0, keep_best=not (len(data.held_out) or data.folds))
        self.pretrained = None
        if run.pretrained is not None:
            words, most = data.features.vocabulary.words, run.options["max_vocab"]
            self.pretrained = match(
                run.pretrained, data.features.tokenizer, words, data.word_counts, most
            )
        self.trainer = trainer = Trainer(data, run.options, self.pretrained, run.options["threads"])
        self._validated = [Trainer(fold, run.options, self.pretrained) for fold in data.folds]
        self.transfer = None
        if self.pretrained and not trainer.network.dense:
            self.transfer = Transfer(self.pretrained, trainer)
        self.weights, self.state, self.tally = trainer.weights, trainer.state, trainer.tally
        self.examples_per_epoch, self.steps_per_epoch = len(data.train), trainer.steps_per_epoch
        self.finishing_share = 2 * len(data.held_out) / len(data.train)
        self._step = 0
        self._assessment: Assessment | None = None

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        self.trainer.take_steps(self.data.train, first_step, rates)
        self._step, self._assessment = first_step + len(rates), None

    def _assess(self) -> Assessment | None:
        if self._assessment is None:
            # The folds depend on the epoch alone, so a checkpoint need not hold them.
            epoch, threads = -(-self._step // self.steps_per_epoch), self.options["threads"]
            run_tasks(lambda fold: fold.run_until(epoch, self.schedule), self._validated, threads)
            trainers = [one for one in self._validated or [self.trainer] if one.data.valid]
            if self.transfer and trainers:
                trials = self.transfer.weigh(trainers)
            else:
                trials = [Trial(one.network, one.data.valid) for one in trainers if one.data.valid]
            self._assessment = assess(trials, self.trainer.default_gain) if trials else None
        return self._assessment

    def validate(self) -> tuple[float, float] | None:
        assessment = self._assess()
        return assessment and (assessment.loss, assessment.accuracy)

    def calibration(self) -> Calibration:
        assessment = self._assess()
        return assessment.calibration if assessment else Calibration(self.trainer.default_gain)

    def finish(self, epochs: int) -> None:
        """Calibrate on the held-out texts while they are still new, and then learn from them."""
        if self.schedule.keep_best:
            self._assessment = None  # It is of the last epoch, and the weights may be earlier.
        if assessment := self._assess():
            warn_of_weaknesses(assessment, self.data.labels)
        if len(self.data.held_out):
            self.trainer.catch_up(epochs, self.schedule)
