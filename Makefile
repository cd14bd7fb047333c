# SCAFFOLD
BUILD ?= build
MESON_OPTIONS ?=

all: configure
	ninja -C $(BUILD)

configure:
	@test -e $(BUILD)/build.ninja || meson setup $(BUILD) $(MESON_OPTIONS) >/dev/null
	@find src tests -name '*.c' | sort | cmp -s - $(BUILD)/sources || \
		{ find src tests -name '*.c' | sort >$(BUILD)/sources; meson setup --reconfigure $(BUILD) >/dev/null; }

test: all
	meson test -C $(BUILD) --print-errorlogs
	PERFSYM=$(BUILD)/perfsym /usr/bin/python3 -m pytest -q tests/cli

.PHONY: all configure test
