# What the tests of unwinding and of managed runtimes compile with, and profile.
TEST_PACKAGES += lld musl-tools libc6-arm64-cross golang-go default-jdk-headless python3 linux-perf
