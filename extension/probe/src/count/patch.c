/*
 * patch.c
 *		Swap function pointers in the backend's own memory, and swap them back.
 *
 * A module calls another's function through a word that the dynamic loader has
 * filled in. Those words are found from the tables that the loader itself
 * reads, which stripping leaves. Their pages are private to this process, so
 * writing them takes no privilege and touches no file.
 */
#include "postgres.h"

#include "count/memory.h"

#ifdef MEMORY_METER_SUPPORTED

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
#define JUMP_SLOT R_X86_64_JUMP_SLOT
#define GLOB_DAT R_X86_64_GLOB_DAT
#else
#define JUMP_SLOT R_AARCH64_JUMP_SLOT
#define GLOB_DAT R_AARCH64_GLOB_DAT
#endif

#define MAX_PATCHES 4096

static struct
{
	void	  **word;
	void	   *before;
}			patches[MAX_PATCHES];
static int	npatches;

/* A question about one address, for find_protection(). */
typedef struct Protection
{
	uintptr_t	address;
	int			flags;			/* as for mmap(); -1 if it is in no module */
} Protection;

static uintptr_t
page_of(uintptr_t address)
{
	return address & ~(uintptr_t) (getpagesize() - 1);
}

static int
find_protection(struct dl_phdr_info *module, size_t size, void *arg)
{
	Protection *asked = arg;
	bool		sealed = false;

	for (int i = 0; i < module->dlpi_phnum; i++)
	{
		const		ElfW(Phdr) * segment = &module->dlpi_phdr[i];
		uintptr_t	start = module->dlpi_addr + segment->p_vaddr;
		uintptr_t	end = start + segment->p_memsz;

		if (segment->p_type == PT_LOAD && start <= asked->address && asked->address < end)
			asked->flags = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
				(segment->p_flags & PF_X ? PROT_EXEC : 0);
		/* The loader makes these pages read-only once it has filled them in. */
		if (segment->p_type == PT_GNU_RELRO)
			sealed = page_of(start) <= asked->address && asked->address < page_of(end);
	}
	if (sealed)
		asked->flags = PROT_READ;
	return asked->flags >= 0;
}

static bool
write_word(void **word, void *value)
{
	Protection	page = {.address = (uintptr_t) word, .flags = -1};
	void	   *start = (void *) page_of(page.address);

	dl_iterate_phdr(find_protection, &page);
	if (page.flags < 0 || mprotect(start, getpagesize(), page.flags | PROT_WRITE) != 0)
		return false;
	*word = value;
	return mprotect(start, getpagesize(), page.flags) == 0;
}

bool
patch_word(void **word, void *value)
{
	if (*word == value)
		return true;
	if (npatches == MAX_PATCHES)
		return false;
	patches[npatches].word = word;
	patches[npatches++].before = *word;
	return write_word(word, value);
}

/* The words of a module that has been unloaded since are passed over. */
void
patch_undo(void)
{
	while (npatches > 0)
	{
		npatches--;
		write_word(patches[npatches].word, patches[npatches].before);
	}
}

/* The parts of a module's dynamic section that lead to its imports. */
typedef struct Imports
{
	const		ElfW(Sym) * symbols;
	const char *names;
	const		ElfW(Rela) * tables[2];
	size_t		sizes[2];
} Imports;

static Imports
read_imports(const struct dl_phdr_info *module, const ElfW(Dyn) * entry)
{
	Imports		imports = {0};

	for (; entry->d_tag != DT_NULL; entry++)
	{
		/* glibc's loader has made these absolute, and musl's has not. */
		uintptr_t	value = entry->d_un.d_ptr;
		const void *address = (void *) (value < module->dlpi_addr ? module->dlpi_addr + value : value);

		if (entry->d_tag == DT_SYMTAB)
			imports.symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			imports.names = address;
		else if (entry->d_tag == DT_RELA)
			imports.tables[0] = address;
		else if (entry->d_tag == DT_RELASZ)
			imports.sizes[0] = value;
		else if (entry->d_tag == DT_JMPREL)
			imports.tables[1] = address;
		else if (entry->d_tag == DT_PLTRELSZ)
			imports.sizes[1] = value;
	}
	return imports;
}

typedef struct Patching
{
	const Interposer *interposers;
	int			count;
	bool		past_server;	/* which is the first module */
	bool		failed;
} Patching;

static void
patch_import(Patching *patching, const char *name, void **word)
{
	for (int i = 0; i < patching->count; i++)
	{
		const Interposer *interposer = &patching->interposers[i];

		if (strcmp(name, interposer->name) == 0 && !(interposer->server_only && patching->past_server))
			patching->failed |= !patch_word(word, interposer->wrapper);
	}
}

static int
patch_module(struct dl_phdr_info *module, size_t size, void *arg)
{
	Patching   *patching = arg;
	Imports		imports = {0};

	for (int i = 0; i < module->dlpi_phnum; i++)
	{
		const		ElfW(Phdr) * segment = &module->dlpi_phdr[i];
		uintptr_t	start = module->dlpi_addr + segment->p_vaddr;

		/* The wrappers reach the real functions through this module's own words. */
		if (segment->p_type == PT_LOAD && (uintptr_t) &npatches - start < segment->p_memsz)
			return 0;
		if (segment->p_type == PT_DYNAMIC)
			imports = read_imports(module, (const ElfW(Dyn) *) start);
	}
	for (size_t t = 0; t < lengthof(imports.tables); t++)
	{
		for (size_t i = 0; i < imports.sizes[t] / sizeof(ElfW(Rela)); i++)
		{
			const		ElfW(Rela) * relocation = &imports.tables[t][i];
			uint32		type = ELF64_R_TYPE(relocation->r_info);

			if (type == JUMP_SLOT || type == GLOB_DAT)
				patch_import(patching,
							 imports.names + imports.symbols[ELF64_R_SYM(relocation->r_info)].st_name,
							 (void **) (module->dlpi_addr + relocation->r_offset));
		}
	}
	patching->past_server = true;
	return 0;
}

/* Redirect those functions in every module. It may be called again for new modules. */
bool
patch_imports(const Interposer *interposers, int count)
{
	Patching	patching = {.interposers = interposers, .count = count};

	dl_iterate_phdr(patch_module, &patching);
	return !patching.failed;
}

#endif							/* MEMORY_METER_SUPPORTED */
