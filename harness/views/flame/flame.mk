# flame.c embeds the page's files, which the compiler's own list of dependencies does not show.
$(call objects,harness/views/flame/flame.c): $(wildcard harness/views/flame/page/*)
