# html.c embeds the page's files, which the compiler's own list of dependencies does not show.
$(call objects,harness/report/html.c): $(wildcard harness/report/page/*)
