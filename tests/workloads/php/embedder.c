/* Runs its argument as PHP. It uses libphp's globals, so the linker copies them to this file. */
extern char executor_globals[];
int php_embed_init(int argc, char **argv);
void php_embed_shutdown(void);
int zend_eval_string(const char *code, void *result, const char *name);

int main(int argc, char **argv)
{
	volatile char used = executor_globals[0];

	(void)used;
	if (argc < 2 || php_embed_init(argc - 1, argv + 1))
		return 1;

	int failed = zend_eval_string(argv[1], 0, "embedder");

	php_embed_shutdown();
	return failed;
}
