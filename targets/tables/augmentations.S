/*
 * Augmentation strings: none, each letter, an unusual order, and a last letter that no reader knows.
 *
 * @architectures i386 x86_64 aarch64
 * @runtime own-start
 * @flags -T {here}/parts/raw.ld -Wl,--no-eh-frame-hdr,--traditional-format
 * @shows readelf --debug-dump=frames '(?s)"".*"z".*"zPR".*"zLR".*"zPLR".*"zRLP".*"zRX"'
 * @reaches no_augmentation only_length personality lsda all_letters reordered unknown_letter
 * @clean
 */
#include "parts/raw.inc"

cie augmentation=none
raw_function no_augmentation
cie augmentation=z
raw_function only_length
cie augmentation=zPR
raw_function personality
cie augmentation=zLR
raw_function lsda
cie augmentation=zPLR
raw_function all_letters
cie augmentation=zRLP
raw_function reordered
cie augmentation=zRX
raw_function unknown_letter
raw_main_calls no_augmentation, only_length, personality, lsda, all_letters, reordered, unknown_letter
