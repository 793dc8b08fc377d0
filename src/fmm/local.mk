src_core_libcore_la_SOURCES += \
    src/fmm/check.c src/fmm/indicator.c src/fmm/sample.c src/fmm/fmm.c src/fmm/fmm.h src/fmm/matrix.c src/fmm/matrix.h \
    src/fmm/model.c src/fmm/operators.c src/fmm/passes.c src/fmm/room.c src/fmm/share.c \
    src/fmm/sort.c src/fmm/terms.h src/fmm/tolerance.c src/fmm/translate.c src/fmm/tree.c
