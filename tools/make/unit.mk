# Each tests/unit/test_*.c is one cmocka program. The other files there are shared by all.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/tests/unit/support.a $(LIBRARY)
	$(CC) $(PROJECT_LDFLAGS) $(LDFLAGS) $^ -lcmocka $(CLI_LIBS) -o $@

-include $(wildcard $(BUILD)/tests/unit/*.d)
