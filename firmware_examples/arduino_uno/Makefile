# make run [MODEL=my.esvm DATA=rows.csv] [ROWS=32]
BUILD := build
ROWS := 32
SKETCH := Replay/Replay.ino

.DEFAULT_GOAL := firmware
include ../simulated.mk

ifndef MODEL
MODEL := $(SIMULATED)/table.esvm
DATA ?= $(SIMULATED)/test.csv
NEEDED := $(MODEL) $(SIMULATED)/test.csv
NOTICE := The replayed rows are simulated. No motor was measured.
endif

OUT := $(abspath $(BUILD))
IMAGE := $(OUT)/sketch/$(notdir $(SKETCH))

.PHONY: firmware run
# Debian's Arduino core uses DECIMAL_DIG, which its avr-gcc does not define for C++.
firmware: $(BUILD)/libraries/motor $(BUILD)/libraries/replay/replay.h
	mkdir -p "$(OUT)/sketch"
	arduino-builder -compile -fqbn arduino:avr:uno -hardware /usr/share/arduino/hardware \
		-hardware /usr/share/arduino-builder -tools /usr/bin -libraries "$(OUT)/libraries" \
		-prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=9 -build-path "$(OUT)/sketch" "$(SKETCH)"

run: firmware $(BUILD)/uno
	avr-objcopy -O binary -R .eeprom "$(IMAGE).elf" "$(IMAGE).bin"
	@echo $(NOTICE)
	@$(BUILD)/uno < "$(IMAGE).bin"

$(BUILD)/libraries/motor: $(NEEDED) FORCE
	edgesvm export "$(MODEL)" --target arduino --self-test -o $@

$(BUILD)/libraries/replay/replay.h: $(NEEDED) FORCE
	$(if $(DATA),,$(error Give a table or recordings to replay with DATA=))
	edgesvm export "$(MODEL)" $(DATA) --target replay --most $(ROWS) -o $@

$(BUILD)/uno: uno.c
	mkdir -p $(BUILD)
	$(CC) -O2 -Wall -Wextra $< -l:libsimavr.so.2 -o $@

# An Uno has no room for the simulated motor's windows, so its model takes a table of their features.
$(SIMULATED)/train.csv $(SIMULATED)/test.csv: $(SIMULATED)/%.csv: $(SIMULATED)/motor.esvm
	edgesvm features $(SIMULATED)/$* --window 1024 -o $@

$(SIMULATED)/table.esvm: $(SIMULATED)/train.csv
	edgesvm train $< --drop file --drop time --group group --mcu avr --method compact --jobs 1 \
		--set n_features=16 --set n_dimensions=4 --set n_vectors=10 --set whiten=false --set noise=0.35 -o $@
