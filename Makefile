# make build   the static module, at library/etcd_health
# make demo    a real cluster on loopback, broken in three ways
# make test    unit tests, integration tests on each of ETCD_VERSIONS, Molecule
# make lint    every linter
# make docs    rewrites the reference pages from the source
# make tools   everything that plain `cargo test` and the above need, into .tools/
# make clean   removes what was built and fetched
#
# PROFILE=debug skips the release build, for any target. One topic on one version of etcd:
#   make test-integration PROFILE=debug ETCD_VERSIONS=3.4 TESTS=certificates

PYTHON ?= python3
PROFILE ?= release
ETCD_VERSIONS ?= 3.5 3.4
# The integration tests mostly wait, so more of them run at once than there are cores.
TEST_THREADS ?= $(shell echo $$((2 * $$(nproc))))
TARGET ?= $(shell rustc -vV | sed -n 's/^host: //p')
CARGO_TARGET_DIR ?= target
SCENARIOS ?= $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))

TOOLS := $(CURDIR)/.tools
GET := $(PYTHON) scripts/tools.py
ETCD := etcd-$(firstword $(ETCD_VERSIONS))
# Some tests choose their own version.
LAB_ETCDS := etcd-3.5 etcd-3.4 etcd-3.3
DEV := PATH="$(TOOLS)/dev/bin:$(TOOLS)/$(ETCD)/bin:$$PATH"
SHELL_SCRIPTS := .ci/run $(wildcard scripts/*.sh examples/*.sh molecule/*/*.sh)

export PROTOC := $(TOOLS)/protoc/bin/protoc

.PHONY: build demo docs test test-unit test-integration test-molecule lint tools protoc clean
.NOTPARALLEL:

build: protoc
ifeq ($(PROFILE),debug)
	cargo build --locked
	install -D -m 755 "$(CARGO_TARGET_DIR)/debug/etcd_health" library/etcd_health
else
# With --target the flag reaches only the module, not the build scripts and macros.
	RUSTFLAGS="$(RUSTFLAGS) -C target-feature=+crt-static" cargo build --locked --release --target $(TARGET)
	install -D -m 755 "$(CARGO_TARGET_DIR)/$(TARGET)/release/etcd_health" library/etcd_health
endif

demo: build
	@$(GET) ansible $(ETCD)
	@PATH="$(TOOLS)/ansible/bin:$(TOOLS)/$(ETCD)/bin:$$PATH" PYTHONPATH=examples exec python -m demo

test: test-unit test-integration test-molecule

test-unit: protoc
	cargo test --locked --lib --bins --test reference
	cargo test --locked --doc
	@$(GET) $(ETCD)
	PATH="$(TOOLS)/$(ETCD)/bin:$$PATH" cargo test --locked --lib -- --ignored

test-integration: build
	@$(GET) net $(LAB_ETCDS)
	for version in $(ETCD_VERSIONS); do \
		echo "Integration tests on etcd $$version"; \
		LAB_ETCD=$$version ETCD_HEALTH_BIN="$(CURDIR)/library/etcd_health" \
			cargo test --locked --test integration -- --test-threads=$(TEST_THREADS) $(TESTS) || exit; \
	done

test-molecule: build
	@$(GET) dev $(ETCD)
	for scenario in $(SCENARIOS); do $(DEV) molecule test --scenario-name $$scenario || exit; done

docs: protoc
	UPDATE=1 cargo test --locked --test reference

lint: protoc
	@$(GET) dev
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(DEV) ruff format --check
	$(DEV) ruff check
	$(DEV) mypy
	$(DEV) shellcheck $(SHELL_SCRIPTS)
	$(DEV) ansible-lint

tools: protoc
	@$(GET) net dev $(LAB_ETCDS)

protoc:
	@$(GET) protoc

clean:
	cargo clean
	rm -rf .tools .ansible library/etcd_health
