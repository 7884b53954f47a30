/* Embeds Ruby, and has its own copies of the library's variables if it is not built as PIE. */
#include <ruby.h>
#include <ruby/version.h>

int main(int count, char **arguments)
{
	RUBY_INIT_STACK;
	ruby_init();
	printf("%s %d %d %s\n", ruby_version, ruby_api_version[0], ruby_patchlevel,
	       rb_class2name(rb_cObject));
	return ruby_run_node(ruby_options(count, arguments));
}
