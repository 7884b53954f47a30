# The flame graph page, joined into one file that reports/flame/flame.c embeds.

FLAME_PAGE := userspace/reports/flame/page
FLAME_TEMPLATE := $(BUILD)/generated/flame_page.html

# For b64_ntop(). It is a part of glibc.
CLI_LIBS += -lresolv

$(FLAME_TEMPLATE): $(wildcard $(FLAME_PAGE)/* third_party/d3-flame-graph/*)
	@mkdir -p $(@D)
	sh $(FLAME_PAGE)/assemble.sh $(FLAME_PAGE) third_party/d3-flame-graph > $@

$(BUILD)/userspace/reports/flame/flame.o: $(FLAME_TEMPLATE)
PROJECT_CFLAGS += -DFLAME_TEMPLATE='"$(FLAME_TEMPLATE)"'

.PHONY: lint-page
lint: lint-page
lint-page:
	tsc -p $(FLAME_PAGE)
