# The default data of the examples: a simulated motor, made once and shared.
SIMULATED ?= ../build/simulated

$(SIMULATED)/motor.esvm:
	edgesvm demo -o $(SIMULATED)

# `edgesvm export` runs on every build, so that firmware never lags behind MODEL or DATA.
.PHONY: FORCE
FORCE:
.DELETE_ON_ERROR:
