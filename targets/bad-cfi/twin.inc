/* Both variants have the same instructions. The planted one lacks the CFI that is given to this macro. */
.macro only_in_twin directive:vararg
#ifdef VARIANT_TWIN
    \directive
#endif
.endm
