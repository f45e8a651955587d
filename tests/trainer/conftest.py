import pytest

from bayguard_trainer.strength import network


@pytest.fixture
def brief_training(monkeypatch):
    monkeypatch.setattr(network, "RECIPE", network.RECIPE._replace(steps=700, batch=128, rate=2e-2))
    monkeypatch.setattr(network, "REPAIR", network.REPAIR._replace(steps=50))
