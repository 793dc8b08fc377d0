src_core_libcore_la_SOURCES += \
    src/api/describe.c \
    src/api/facts.c src/api/facts.h src/api/facts_of_solver.c \
    src/api/option_table.c src/api/options.c src/api/options.h \
    src/api/outputs.h
