/*
 * my_extension.c
 *		Two ways to find the length, in bytes, of the longest word of a text.
 */
#include "postgres.h"

#include "access/htup_details.h"	/* brings VARDATA_ANY in every version */
#include "fmgr.h"
#include "utils/builtins.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(longest_word_copying);
PG_FUNCTION_INFO_V1(longest_word_in_place);

Datum
longest_word_copying(PG_FUNCTION_ARGS)
{
	char	   *rest = text_to_cstring(PG_GETARG_TEXT_PP(0));
	size_t		longest = 0;

	while (*rest != '\0')
	{
		size_t		length = strcspn(rest, " ");
		char	   *word = psprintf("%.*s", (int) length, rest);
		size_t		word_length = strlen(word);

		longest = Max(longest, word_length);
		pfree(word);
		rest += length;
		rest += strspn(rest, " ");
	}
	PG_RETURN_INT32(longest);
}

Datum
longest_word_in_place(PG_FUNCTION_ARGS)
{
	text	   *value = PG_GETARG_TEXT_PP(0);
	const char *bytes = VARDATA_ANY(value);
	size_t		size = VARSIZE_ANY_EXHDR(value);
	size_t		length = 0;
	size_t		longest = 0;

	for (size_t i = 0; i < size; i++)
	{
		length = bytes[i] == ' ' ? 0 : length + 1;
		longest = Max(longest, length);
	}
	PG_RETURN_INT32(longest);
}
