BUILD_PACKAGES += libdeflate-dev
LIBRARIES += libdeflate liblzma
LDLIBS += -liberty
TEST_PACKAGES += gfortran golang-go lld dwz debuginfod xz-utils iproute2 rustc libomp-dev
BENCH_PACKAGES += python3-dbg
