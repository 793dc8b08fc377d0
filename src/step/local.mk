src_core_libcore_la_SOURCES += \
    src/step/ballistic.c src/step/diagnostics.c src/step/drift.c src/step/state.c \
    src/step/stepper.c src/step/stepper.h src/step/vortex.c
