/*
 * spelling.c
 *		Finds a statement's place by its text.
 *
 * Statements that differ only in their numbers and strings share a place, as a
 * loop may EXECUTE a million of them. Once it has had two spellings, its name
 * has ? for those. A statement is known by its first LONGEST bytes.
 */
#include "postgres.h"

#include <ctype.h>

#include "places/places.h"

#define LONGEST 4096

static uint64
hash_text(const char *text, Size length)
{
	uint64		hash = length;
	uint64		word;
	Size		i;

	for (i = 0; i + sizeof(word) <= length; i += sizeof(word))
	{
		memcpy(&word, text + i, sizeof(word));
		hash = place_hash(hash, word);
	}
	for (word = 0; i < length; i++)
		word = word << 8 | (unsigned char) text[i];
	return place_hash(hash, word);
}

static bool
is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool
is_in_word(unsigned char c)
{
	return isalnum(c) || c == '_' || c == '$' || IS_HIGHBIT_SET(c);
}

static bool
begins(const char *at, const char *end, const char *prefix)
{
	return (Size) (end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

static const char *
past(const char *at, const char *end, const char *closing)
{
	while (at < end && !begins(at, end, closing))
		at++;
	return at < end ? at + strlen(closing) : end;
}

/* Comments and quoted names are told apart only so that a quote in them begins no string. */
static const char *
end_of_token(const char *at, const char *end)
{
	bool		is_number = isdigit((unsigned char) *at);

	if (*at == '\'')
	{
		while (at < end && *at == '\'')
			at = past(at + 1, end, "'");
		return at;
	}
	if (*at == '"')
		return past(at + 1, end, "\"");
	if (begins(at, end, "--"))
		return past(at, end, "\n");
	if (begins(at, end, "/*"))
		return past(at, end, "*/");
	if (!is_in_word(*at))
		return at + 1;
	while (at < end && (is_in_word(*at) || (is_number && *at == '.')))
		at++;
	return at;
}

/* Is a minus sign after this much of a pattern part of a number, rather than a subtraction? */
static bool
expects_operand(const char *pattern, Size length)
{
	while (length > 0 && is_space(pattern[length - 1]))
		length--;
	return length > 0 && strchr("(,[=<>+-*/%", pattern[length - 1]) != NULL;
}

/* Returns the length of the pattern, which is no more than that of the text. */
static Size
make_pattern(const char *text, Size length, char *pattern)
{
	const char *end = text + length;
	Size		used = 0;

	while (text < end)
	{
		const char *next;

		if (*text == '-' && text + 1 < end && isdigit((unsigned char) text[1]) && expects_operand(pattern, used))
			text++;
		next = end_of_token(text, end);
		if (*text == '\'' || isdigit((unsigned char) *text))
			pattern[used++] = '?';
		else
		{
			memcpy(pattern + used, text, next - text);
			used += next - text;
		}
		text = next;
	}
	return used;
}

static PlaceId
place_of_spelling(const char *text, Size length, uint64 spelling, bool literal)
{
	static char pattern[LONGEST];
	Size		pattern_length = literal ? 0 : make_pattern(text, length, pattern);
	uint64		key = literal ? spelling : hash_text(pattern, pattern_length);
	bool		is_new;
	PlaceId		id = place_find(place_now(), PLACE_STATEMENT, key, &is_new);

	if (is_new)
	{
		places[id].name = place_text(text, Min(length, LONGEST));
		places[id].spelling = spelling;
	}
	else if (places[id].spelling != 0 && places[id].spelling != spelling)
	{
		places[id].name = place_text(pattern, pattern_length);
		places[id].spelling = 0;
	}
	return id;
}

/* A child of the present place. A literal one is known by the whole of its text. */
PlaceId
place_of_text(const char *text, Size length, bool literal)
{
	uint64		spelling;
	Shortcut   *shortcut;

	while (length > 0 && (is_space(text[length - 1]) || text[length - 1] == ';'))
		length--;
	for (; length > 0 && is_space(*text); length--)
		text++;
	if (!literal)
		length = Min(length, LONGEST);

	spelling = hash_text(text, length);
	shortcut = SHORTCUT(place_hash(spelling, place_now()));
	if (!LEADS(shortcut, spelling))
		*shortcut = NEW_SHORTCUT(spelling, place_of_spelling(text, length, spelling, literal));
	return PLACE_OF(shortcut->to);
}
