# The ways in. Each installs the Debian packages that it lacks, and leaves the rest to Meson.
BUILD ?= build
PREFIX ?= /usr/local
MESON_OPTIONS ?=

need = @scripts/need-packages
# Debian has Intel's trace decoder for x86 only, and no Zydis for s390x.
BUILD_PACKAGES = $(file <scripts/build-packages.txt) $(if $(filter x86_64 i686,$(shell uname -m)),libipt-dev) \
	$(if $(filter-out s390x,$(shell uname -m)),libzydis-dev)
TEST_PACKAGES = $(file <tests/packages.txt)
DEMO = -f -i demo/perf.data --symfs demo/symfs --kallsyms demo/kallsyms

all: $(BUILD)/build.ninja
	ninja -C $(BUILD)

$(BUILD)/build.ninja:
	$(need) $(strip $(BUILD_PACKAGES))
	meson setup $(BUILD) $(MESON_OPTIONS)

demo: all
	$(BUILD)/perfsym script $(DEMO) | head -n 24
	$(BUILD)/perfsym report $(DEMO) --stdio -g none | grep -v '^$$' | head -n 24
	$(BUILD)/perfsym flamegraph $(DEMO) -o $(BUILD)/demo.html

test: all
	$(need) $(strip $(TEST_PACKAGES))
	scripts/run-tests $(BUILD)

test-compare: all
	$(need) $(strip $(TEST_PACKAGES))
	scripts/run-tests $(BUILD) tests/compare -n 0

test-guests: all
	tests/guests/run

lint: all
	scripts/lint $(BUILD)

fuzz:
	$(need) $(strip $(BUILD_PACKAGES))
	fuzz/run $(FUZZ)

bench: all
	bench/run --perfsym $(BUILD)/perfsym --inputs $(BUILD)/bench $(JOBS)

install: all
	meson configure $(BUILD) --prefix '$(PREFIX)'
	meson install -C $(BUILD) --destdir '$(DESTDIR)'

deb:
	$(need) $(strip $(BUILD_PACKAGES)) dpkg-dev python3-dev
	packaging/make-deb $(BUILD)

clean:
	rm -rf $(BUILD)

.PHONY: all demo test test-compare test-guests lint fuzz bench install deb clean
