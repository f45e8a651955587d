PYTHON ?= python3
TORCH_PYTHON ?= .venv/bin/python
export ORT_DISABLE_TELEMETRY = 1

.PHONY: demo test test-long lint docs bench soak trials mutants vm gpu

demo: .venv-demo/ready
	@.venv-demo/bin/bayguard demo $(if $(KEEP),--keep)

test: .venv/ready
	.venv/bin/pytest --numprocesses 4 --dist worksteal -m "not long" \
		--cov bayguard.core --cov-branch --cov-fail-under 100 --cov-report term-missing:skip-covered

test-long: .venv/ready
	.venv/bin/pytest --numprocesses 2 -m long

lint: .venv/ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/ready
	.venv/bin/bayguard schemas docs/schemas
	.venv/bin/python docs/generate.py

bench: .venv/ready .peers/ready
	.peers/bayguard/bin/pip install --quiet .
	PYTHONPATH=tests .venv/bin/python benchmarks/peers.py
	PYTHONPATH=tests .venv/bin/python benchmarks/growth.py
	PYTHONPATH=tests .venv/bin/python benchmarks/storage.py
	PYTHONPATH=tests .venv/bin/python benchmarks/run.py
	PYTHONPATH=tests .venv/bin/python benchmarks/field.py
	PYTHONPATH=tests .venv/bin/python benchmarks/tables.py
	PYTHONPATH=tests .venv/bin/python benchmarks/trainer.py
	.venv/bin/python benchmarks/training.py cpu

# On a machine whose PyTorch sees a GPU: make gpu TORCH_PYTHON=python3
gpu:
	$(TORCH_PYTHON) -m pytest tests/trainer/test_gpu.py
	$(TORCH_PYTHON) benchmarks/training.py cuda

soak: .venv/ready .peers/ready
	.peers/bayguard/bin/pip install --quiet .
	PYTHONPATH=tests .venv/bin/python benchmarks/soak.py closings
	PYTHONPATH=tests .venv/bin/python benchmarks/soak.py load

vm: .venv/ready
	tests/vm/systemd
	tests/vm/aarch64

trials: .venv/ready
	PYTHONPATH=tests OMP_NUM_THREADS=1 .venv/bin/python -m trial

mutants: .venv/ready
	OMP_NUM_THREADS=1 .venv/bin/python tests/mutation/run.py

.peers/ready:
	$(PYTHON) -m venv .peers/bayguard
	$(PYTHON) -m venv .peers/modpoll
	.peers/modpoll/bin/pip install --quiet modpoll==1.6.0
	npm install --silent --no-audit --prefix .peers node-red@4.1.18 node-red-contrib-modbus@5.23.3
	touch $@

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --editable ".[demo]"
	touch $@

.venv/ready: pyproject.toml trainer/pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement requirements-dev.txt
	touch $@
