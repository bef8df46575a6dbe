"""What today's pickles hold."""

import io
import pickle

import pytest

import manifill
from manifill import ensemble
from manifill._stored import FORMAT
from manifill.dimension import Conformance
from manifill.evaluation import Comparison
from support.samplers import classes
from support.stored import answers, fitted

pytestmark = pytest.mark.filterwarnings("ignore::manifill.ManifillWarning")


class Recorder(pickle.Unpickler):
    def __init__(self, written):
        super().__init__(io.BytesIO(written))
        self.ours = set()

    def find_class(self, module, name):
        found = super().find_class(module, name)
        if module.partition(".")[0] == "manifill":
            self.ours.add(found)
        return found


def test_pickles_name_only_public_classes_and_answer_alike():
    public = {getattr(manifill, name) for name in manifill.__all__} | {Comparison, Conformance}
    for name, stored in fitted():
        recorder = Recorder(pickle.dumps(stored))
        opened = recorder.load()
        assert recorder.ours, name
        assert recorder.ours <= public, name
        assert answers(name, opened) == answers(name, stored), name


def test_a_later_format_is_refused(monkeypatch):
    monkeypatch.setattr("manifill._stored.FORMAT", FORMAT + 1)
    written = pickle.dumps(manifill.SMOTE())
    monkeypatch.undo()
    with pytest.raises(ValueError, match=f"format {FORMAT + 1}.*Upgrade manifill"):
        pickle.loads(written)


@pytest.mark.parametrize("name", ensemble.__all__)
def test_an_ensemble_has_a_format_number_and_answers_alike(name):
    X, y = classes(60, 12)
    model = getattr(ensemble, name)(n_estimators=3, random_state=0).fit(X, y)
    assert model.__getstate__()["manifill.format"] == FORMAT
    assert (pickle.loads(pickle.dumps(model)).predict_proba(X) == model.predict_proba(X)).all()
