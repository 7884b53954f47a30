# Builds stores of any length for benchmarks: see the head of its source.

$(BUILD)/synthetic_store: $(BUILD)/tools/bench/synthetic_store.o $(LIBRARY)
	$(CC) $(PROJECT_LDFLAGS) $(LDFLAGS) $^ $(AGENT_LIBS) -o $@

-include $(wildcard $(BUILD)/tools/bench/synthetic_store.d)
