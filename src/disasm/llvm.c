#include "disasm/llvm.h"

#include <pthread.h>
#include <stdio.h>

#include "base/shared_library.h"
#include "base/text.h"

/* Each version is a library of another name. */
#define OLDEST_VERSION 14
#define NEWEST_VERSION 32

#define LONGEST_IT_BLOCK 4

/* These are the same in all versions, so building needs none of LLVM's headers. */
struct llvm {
	void *(*create)(const char *triple, const char *cpu, const char *features, void *context,
			int tag_type, void *describe_operand, void *look_up_symbol);
	void (*dispose)(void *disassembler);
	size_t (*decode)(void *disassembler, const u8 *code, u64 size, u64 address, char *text,
			 size_t room);
};

struct llvm_decoder {
	struct llvm llvm;
	char soname[32];
	int version;
	void *disassemblers[ISA_COUNT];
};

/* LLVM complains on stderr of a feature that it does not know, so these are in every version. */
static const struct reference {
	const char *name, *triple, *cpu, *features;
} targets[ISA_COUNT] = {
	[ISA_ARM64] = { "AArch64", "aarch64", "", "+all" },
	[ISA_ARM] = { "ARM", "armv8a", "", "+crc,+crypto,+neon,+fp-armv8,+dotprod,+fullfp16" },
	[ISA_THUMB] = { "ARM", "thumbv8a", "", "+crc,+crypto,+neon,+fp-armv8,+dotprod,+fullfp16" },
	[ISA_S390X] = { "SystemZ", "s390x", "arch14", "" },
	[ISA_RISCV64] = { "RISCV", "riscv64", "",
			  "+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbc,+zbs,+zfh,+zk" },
};

/* The oldest version has no "+all". */
#define OLDEST_ARM64_FEATURES                                                         \
	"+v9.3a,+crypto,+sha3,+sm4,+fullfp16,+fp16fml,+sve2,+sve2-aes,+sve2-bitperm," \
	"+sve2-sha3,+sve2-sm4,+sme,+mte,+rand,+ls64,+f32mm,+f64mm,+spe,+tme"

/* LLVM keeps one list of its targets for the whole process, and does not guard it. */
static pthread_mutex_t targets_lock = PTHREAD_MUTEX_INITIALIZER;

static struct error *load_newest(struct llvm_decoder *decoder)
{
	static const struct shared_function functions[] = {
		SHARED_FUNCTION(struct llvm, create, "LLVMCreateDisasmCPUFeatures"),
		SHARED_FUNCTION(struct llvm, dispose, "LLVMDisasmDispose"),
		SHARED_FUNCTION(struct llvm, decode, "LLVMDisasmInstruction"),
		{},
	};

	for (int version = NEWEST_VERSION; version >= OLDEST_VERSION; version--) {
		const struct {
			const char *before, *after;
		} names[] = { { "libLLVM-", ".so.1" },
			      { "libLLVM-", ".so" },
			      { "libLLVM.so.", ".1" } };

		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			snprintf(decoder->soname, sizeof(decoder->soname), "%s%d%s",
				 names[i].before, version, names[i].after);

			struct error *error =
				shared_library_load(decoder->soname, functions, &decoder->llvm);

			decoder->version = version;
			if (!error)
				return NULL;
			error_destroy(error);
		}
	}
	return error_create(
		ERROR_NOT_FOUND,
		"disassembling this code needs libLLVM %d or later, which is not installed",
		OLDEST_VERSION);
}

struct error *llvm_decoder_create(struct llvm_decoder **created)
{
	AUTO_FREE struct llvm_decoder *decoder = calloc(1, sizeof(*decoder));

	TRY_ALLOC(decoder);
	TRY(load_newest(decoder));
	*created = TAKE(decoder);
	return NULL;
}

void llvm_decoder_destroy(struct llvm_decoder *decoder)
{
	for (size_t i = 0; decoder && i < ISA_COUNT; i++) {
		if (decoder->disassemblers[i])
			decoder->llvm.dispose(decoder->disassemblers[i]);
	}
	free(decoder);
}

static struct error *register_target(const struct llvm_decoder *decoder,
				     const struct reference *target)
{
	static const char *const parts[] = { "TargetInfo", "TargetMC", "Disassembler" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char name[64];
		void (*initialize)(void) = NULL;

		snprintf(name, sizeof(name), "LLVMInitialize%s%s", target->name, parts[i]);
		TRY(shared_library_load(decoder->soname, (struct shared_function[]){ { name }, {} },
					&initialize));
		initialize();
	}
	return NULL;
}

struct error *llvm_decoder_prepare(struct llvm_decoder *decoder, enum isa isa)
{
	const struct reference *target = &targets[isa];
	bool lacks_all = isa == ISA_ARM64 && decoder->version == OLDEST_VERSION;
	struct error *error;

	if (decoder->disassemblers[isa])
		return NULL;
	pthread_mutex_lock(&targets_lock);
	error = register_target(decoder, target);
	if (!error)
		decoder->disassemblers[isa] = decoder->llvm.create(
			target->triple, target->cpu,
			lacks_all ? OLDEST_ARM64_FEATURES : target->features, NULL, 0, NULL, NULL);
	pthread_mutex_unlock(&targets_lock);
	if (!error && !decoder->disassemblers[isa])
		return error_create(ERROR_UNSUPPORTED, "%s cannot disassemble %s code",
				    decoder->soname, target->triple);
	return error;
}

bool llvm_decode(const struct llvm_decoder *decoder, enum isa isa, struct bytes code, u64 address,
		 struct instruction_text *text)
{
	char line[sizeof(text->mnemonic) + sizeof(text->operands)];

	if (!decoder->llvm.decode(decoder->disassemblers[isa], code.data, code.size, address, line,
				  sizeof(line)))
		return false;
	for (char *at = line; (at = strpbrk(at, "\t\n"));)
		*at = ' ';

	struct text rest = text_from_string(line), mnemonic = text_word(&rest);

	rest = text_trim(rest);
	snprintf(text->mnemonic, sizeof(text->mnemonic), "%.*s", (int)text_length(mnemonic),
		 mnemonic.at);
	snprintf(text->operands, sizeof(text->operands), "%.*s", (int)text_length(rest), rest.at);
	text->target_start = text->target_end = 0;
	return true;
}

void llvm_leave_it_block(const struct llvm_decoder *decoder)
{
	static const u8 nop[] = { 0x00, 0xbf };
	char line[sizeof(struct instruction_text)];

	for (size_t i = 0; i < LONGEST_IT_BLOCK; i++)
		decoder->llvm.decode(decoder->disassemblers[ISA_THUMB], nop, sizeof(nop), 0, line,
				     sizeof(line));
}
