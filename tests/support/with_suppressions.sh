#!/usr/bin/env bash
# Runs a test, and the programs that it starts, with the sanitizers told about prebuilt libraries.
# Protobuf's prebuilt half does not update the marks that its inline half sets on repeated fields.
export ASAN_OPTIONS=detect_container_overflow=0
# Fontconfig keeps its configuration until the process ends, and a client that used gRPC's TLS ends
# with some 9 KB of OpenSSL's objects.
printf 'leak:%s\n' libfontconfig libcrypto >"$TEST_TMPDIR/leaks"
export LSAN_OPTIONS=suppressions=$TEST_TMPDIR/leaks:print_suppressions=0
exec "$@"
