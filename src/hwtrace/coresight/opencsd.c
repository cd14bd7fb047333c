#include "hwtrace/coresight/opencsd.h"

#include <pthread.h>

#include "base/shared_library.h"

#define FUNCTION(name) SHARED_FUNCTION(struct opencsd, name, #name)

/* Left to recover by itself, a decoder may go on with a stack that it has just emptied. */
#define DECODER_FLAGS (OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS)

/* NULL unless LeakSanitizer is linked in. */
void leak_checker_pause(void) __asm__("__lsan_disable") __attribute__((weak));
void leak_checker_resume(void) __asm__("__lsan_enable") __attribute__((weak));

/* The library keeps its trees, its decoders and its error log in lists for the whole process. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

struct error *opencsd_load(struct opencsd *library)
{
	static const struct shared_function functions[] = {
		FUNCTION(ocsd_def_errlog_init),
		FUNCTION(ocsd_create_dcd_tree),
		FUNCTION(ocsd_destroy_dcd_tree),
		FUNCTION(ocsd_dt_create_decoder),
		FUNCTION(ocsd_dt_set_gen_elem_outfn),
		FUNCTION(ocsd_dt_add_callback_mem_acc),
		FUNCTION(ocsd_dt_attach_packet_callback),
		FUNCTION(ocsd_dt_process_data),
		{},
	};

	TRY(error_because(
		REASON_NO_TRACE_DECODER,
		error_wrap(shared_library_load("libopencsd_c_api.so.1", functions, library),
			   "CoreSight traces need OpenCSD")));
	/* Trees that log an error at the same time would corrupt the log. */
	pthread_mutex_lock(&library_lock);
	library->ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, false);
	pthread_mutex_unlock(&library_lock);
	return NULL;
}

static bool is_address(ocsd_etmv4_i_pkt_type type)
{
	return (type >= ETM4_PKT_I_ADDR_CTXT_L_32IS0 && type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1) ||
	       (type >= ETM4_PKT_I_ADDR_MATCH && type <= ETM4_PKT_I_ADDR_L_64IS1);
}

/*
 * OpenCSD 1.3 reads memory that is not its own when an exception lacks its address, and when a
 * packet takes back speculative trace, which the cores that run Linux never write. Both are marked
 * as the damage that they are before the decoder sees them.
 */
static void screen_packet(const void *context, const ocsd_datapath_op_t operation,
			  const ocsd_trc_index_t index UNUSED, const void *monitored,
			  const u32 size UNUSED, const u8 *bytes UNUSED)
{
	struct opencsd_tree *tree = (struct opencsd_tree *)context;
	ocsd_etmv4_i_pkt *packet = (ocsd_etmv4_i_pkt *)monitored;

	if (operation != OCSD_OP_DATA) {
		tree->awaits_address &= operation != OCSD_OP_RESET;
		return;
	}
	if (tree->awaits_address && packet->type == ETM4_PKT_I_CTXT)
		return;
	if ((tree->awaits_address && !is_address(packet->type)) ||
	    (packet->type >= ETM4_PKT_I_CANCEL_F1 && packet->type <= ETM4_PKT_I_CANCEL_F3))
		packet->type = ETM4_PKT_I_RESERVED;
	tree->awaits_address = packet->type == ETM4_PKT_I_EXCEPT;
}

/* OpenCSD 1.3 never frees the 32 bytes that this takes, and gives us no way to. */
static ocsd_err_t set_output(const struct opencsd *library, const struct opencsd_request *request,
			     dcd_tree_handle_t tree)
{
	ocsd_err_t status;

	if (leak_checker_pause)
		leak_checker_pause();
	status = library->ocsd_dt_set_gen_elem_outfn(tree, request->take_element, request->context);
	if (leak_checker_resume)
		leak_checker_resume();
	return status;
}

static ocsd_err_t equip_tree(const struct opencsd *library, const struct opencsd_request *request,
			     struct opencsd_tree *owner)
{
	dcd_tree_handle_t tree = owner->handle;
	unsigned char id;
	ocsd_err_t status = library->ocsd_dt_create_decoder(tree, request->protocol, DECODER_FLAGS,
							    request->configuration, &id);

	if (!status && request->has_v4_packets)
		status = library->ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON,
								 screen_packet, owner);
	if (!status)
		status = set_output(library, request, tree);
	if (!status)
		status = library->ocsd_dt_add_callback_mem_acc(
			tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, request->read_code,
			request->context);
	return status;
}

struct error *opencsd_create_tree(const struct opencsd *library,
				  const struct opencsd_request *request, struct opencsd_tree *tree)
{
	ocsd_err_t status = OCSD_ERR_MEM;

	pthread_mutex_lock(&library_lock);
	tree->handle = library->ocsd_create_dcd_tree(
		request->frames ? OCSD_TRC_SRC_FRAME_FORMATTED : OCSD_TRC_SRC_SINGLE,
		OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	if (tree->handle)
		status = equip_tree(library, request, tree);
	pthread_mutex_unlock(&library_lock);
	if (status == OCSD_OK)
		return NULL;
	return error_create(ERROR_UNSUPPORTED, "OpenCSD has no decoder for this %s unit (error %d)",
			    request->protocol, status);
}

void opencsd_destroy_tree(const struct opencsd *library, struct opencsd_tree *tree)
{
	if (!tree->handle)
		return;
	pthread_mutex_lock(&library_lock);
	library->ocsd_destroy_dcd_tree(tree->handle);
	pthread_mutex_unlock(&library_lock);
}
