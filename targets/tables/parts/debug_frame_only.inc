/* Given to -include, so that it reaches the start-up code too. */
    .cfi_sections .debug_frame
