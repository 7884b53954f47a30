# userspace/DIR/NAME.proto becomes "DIR/NAME.pb-c.h" and its object.

PROTOC_C ?= protoc-c
PROTOBUF_STEMS := $(patsubst userspace/%.proto,$(BUILD)/generated/%.pb-c,$(wildcard userspace/*/*.proto))

GENERATED += $(PROTOBUF_STEMS:=.h)
OBJECTS += $(PROTOBUF_STEMS:=.o)
.SECONDARY: $(PROTOBUF_STEMS:=.c)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: userspace/%.proto
	@mkdir -p $(BUILD)/generated
	$(PROTOC_C) --proto_path=userspace --c_out=$(BUILD)/generated $<

$(BUILD)/generated/%.pb-c.o: $(BUILD)/generated/%.pb-c.c
	$(CC) -I$(BUILD)/generated $(HARDENING) $(CPPFLAGS) $(CFLAGS) -c $< -o $@
