# html.c embeds the page's files, which the compiler's own list of dependencies does not show.
$(call objects,harness/views/report/html.c): $(wildcard harness/views/report/page/*)
