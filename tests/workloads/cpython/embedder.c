/* Uses two of libpython's variables, so that the linker copies them into this executable. */
extern char PyCode_Type[], _PyRuntime[];
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
	volatile char used = PyCode_Type[0] | _PyRuntime[0];

	(void)used;
	return Py_BytesMain(argc, argv);
}
