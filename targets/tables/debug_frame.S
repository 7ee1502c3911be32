/*
 * The only CFI is a .debug_frame: as it is, compressed in either way, or in another file.
 *
 * @variants plain compressed zdebug debug-link build-id minidebuginfo
 * @flags -include {here}/parts/debug_frame_only.inc
 * @flags[ppc64le] -Wl,--no-ld-generated-unwind-info
 * @lacks readelf --sections "\.eh_frame "
 * @shows[plain] readelf --sections "\.debug_frame"
 * @step[compressed] {triplet}-objcopy --compress-debug-sections=zlib-gabi {program}
 * @shows[compressed] readelf "--sections --wide" "\.debug_frame .* C "
 * @step[zdebug] {triplet}-objcopy --compress-debug-sections=zlib-gnu {program}
 * @shows[zdebug] readelf --sections "\.zdebug_frame"
 * @step[debug-link|build-id|minidebuginfo] {triplet}-objcopy --only-keep-debug {program} {program}.debug
 * @step[debug-link|build-id|minidebuginfo] {triplet}-objcopy --strip-debug {program}
 * @lacks[debug-link|build-id|minidebuginfo] readelf --sections "debug_frame"
 * @step[debug-link] {triplet}-objcopy --add-gnu-debuglink={program}.debug {program}
 * @shows[debug-link] readelf --sections "\.gnu_debuglink"
 * @step[build-id] sh {here}/parts/file_by_build_id.sh {program}
 * @record[build-id] --sysroot .
 * @step[minidebuginfo] xz {program}.debug
 * @step[minidebuginfo] {triplet}-objcopy --add-section .gnu_debugdata={program}.debug.xz {program}
 * @shows[minidebuginfo] readelf --sections "\.gnu_debugdata"
 * @stack leaf outer main
 * @clean
 */
#include "parts/chain.inc"
