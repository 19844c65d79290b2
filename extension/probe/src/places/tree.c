/*
 * tree.c
 *		The tree of places.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/proc.h"
#include "utils/json.h"

#include "core/probe.h"
#include "places/places.h"

#define BUCKETS (2 * MAX_PLACES)
#define TEXT_BYTES (64 * 1024 * 1024)
#define MAX_SUBTRANSACTIONS 1024

Place	   *places;
int			place_call;
const volatile uint32 *place_wait_event;
Shortcut	place_shortcuts[SHORTCUTS];

static PlaceId nplaces;
static PlaceId *buckets;		/* 0 is empty */
static char *texts;
static Size texts_used;

static PlaceId subtransactions[MAX_SUBTRANSACTIONS];	/* where each began */

/* An error leaves the hooks without telling them, and is caught where a subtransaction began. */
static void
on_subtransaction(SubXactEvent event, SubTransactionId self, SubTransactionId parent, void *arg)
{
	int			level = GetCurrentTransactionNestLevel();

	if (level >= MAX_SUBTRANSACTIONS)
		return;
	if (event == SUBXACT_EVENT_START_SUB)
		subtransactions[level] = place_now();
	else if (event == SUBXACT_EVENT_ABORT_SUB)
		place_go(subtransactions[level]);
}

void
places_make_tree(void)
{
	buckets = probe_map(BUCKETS * sizeof(PlaceId));
	texts = probe_map(TEXT_BYTES);
	places = probe_map(MAX_PLACES * sizeof(Place));
	nplaces = SPARE_PLACE + 1;
	place_wait_event = &MyProc->wait_event_info;

	RegisterSubXactCallback(on_subtransaction, NULL);
}

/* Finds a child, or makes it. The caller describes a new one. */
PlaceId
place_find(PlaceId parent, PlaceKind kind, uint64 key, bool *is_new)
{
	uint64		i;

	key = place_hash(key, kind);
	*is_new = false;
	for (i = place_hash(key, parent); buckets[i % BUCKETS] != 0; i++)
	{
		PlaceId		id = buckets[i % BUCKETS];

		if (places[id].key == key && places[id].parent == parent)
			return id;
	}
	if (nplaces == MAX_PLACES || parent == SPARE_PLACE)
		return SPARE_PLACE;

	places[nplaces] = (Place) {.key = key, .parent = parent, .kind = kind};
	buckets[i % BUCKETS] = nplaces;
	*is_new = true;
	return nplaces++;
}

/*
 * A function that is already running goes back to the place that it has, or one
 * that calls itself from two lines would double the tree at each level.
 */
PlaceId
place_of_function(uint64 key, bool *is_new)
{
	PlaceId		id = place_find(place_now(), PLACE_FUNCTION, key, is_new);

	for (PlaceId outer = place_now(); *is_new && outer != ROOT_PLACE; outer = places[outer].parent)
	{
		if (places[outer].kind == PLACE_FUNCTION && places[outer].key == places[id].key)
		{
			places[id].kind = PLACE_NONE;
			places[id].link = outer;
			*is_new = false;
		}
	}
	return places[id].link != ROOT_PLACE ? places[id].link : id;
}

/* Zeroes, or NULL when there is no more room. */
void *
place_alloc(Size size)
{
	char	   *memory = texts + texts_used;

	if (MAXALIGN(size) > TEXT_BYTES - texts_used)
		return NULL;
	texts_used += MAXALIGN(size);
	return memory;
}

const char *
place_text(const char *text, Size length)
{
	char	   *copy = place_alloc(length + 1);

	return copy == NULL ? NULL : memcpy(copy, text, length);
}

static void
write_text(StringInfo json, const char *key, const char *text)
{
	if (text == NULL)
		return;
	appendStringInfo(json, ",\"%s\":", key);
	escape_json(json, text);
}

/* A JSON array, by id, in which a parent comes before its children. Calls begin again from 0. */
void
places_write(StringInfo json)
{
	static const char *const kinds[] = {
		[PLACE_NONE] = "",
		[PLACE_STATEMENT] = "statement",
		[PLACE_PARSING] = "parsing",
		[PLACE_PLANNING] = "planning",
		[PLACE_NODE] = "node",
		[PLACE_FUNCTION] = "function",
		[PLACE_LINE] = "line",
	};

	for (PlaceId id = 0; id < nplaces; id++)
	{
		Place	   *place = &places[id];

		appendStringInfo(json, "%c{\"kind\":\"%s\",\"parent\":%u,\"number\":%d,\"calls\":" INT64_FORMAT,
						 id == 0 ? '[' : ',', kinds[place->kind], place->parent, place->number, place->calls);
		if (place->kind == PLACE_NODE)
			appendStringInfo(json, ",\"multi_exec\":%u", place->link);
		write_text(json, "name", place->name);
		write_text(json, "relation", place->relation);
		write_text(json, "index", place->index);
		write_text(json, "signature", place->signature);
		write_text(json, "source", place->source);
		appendStringInfoChar(json, '}');
		place->calls = 0;
	}
	appendStringInfoChar(json, ']');
}
