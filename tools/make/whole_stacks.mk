# The table of whole stacks in docs/symbols.md.

.PHONY: bench-stacks
bench-stacks: all
	@tools/setup bench-stacks
	@tools/as-root tools/bench/whole_stacks.py --build $(BUILD) $(STACKS_FLAGS)
