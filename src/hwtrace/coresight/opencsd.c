#include "hwtrace/coresight/opencsd.h"

#include <pthread.h>

#include "base/shared_library.h"

#define FUNCTION(name) SHARED_FUNCTION(struct opencsd, name, #name)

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

	TRY(error_wrap(shared_library_load("libopencsd_c_api.so.1", functions, library),
		       "CoreSight traces need OpenCSD (install it, or use --no-itrace)"));
	/* Trees that log an error at the same time would corrupt the log. */
	pthread_mutex_lock(&library_lock);
	library->ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, false);
	pthread_mutex_unlock(&library_lock);
	return NULL;
}

/*
 * OpenCSD 1.3 reads freed memory when a packet takes back speculative trace. The cores that run
 * Linux write no such packets, so one is damage. It is marked as that before the decoder sees it.
 */
static void refuse_speculation(const void *context UNUSED, const ocsd_datapath_op_t operation,
			       const ocsd_trc_index_t index UNUSED, const void *monitored,
			       const u32 size UNUSED, const u8 *bytes UNUSED)
{
	ocsd_etmv4_i_pkt *packet = (ocsd_etmv4_i_pkt *)monitored;

	if (operation == OCSD_OP_DATA && packet->type >= ETM4_PKT_I_CANCEL_F1 &&
	    packet->type <= ETM4_PKT_I_CANCEL_F3)
		packet->type = ETM4_PKT_I_RESERVED;
}

static ocsd_err_t equip_tree(const struct opencsd *library, const struct opencsd_request *request,
			     dcd_tree_handle_t tree)
{
	unsigned char id;
	ocsd_err_t status = library->ocsd_dt_create_decoder(
		tree, request->protocol, OCSD_CREATE_FLG_FULL_DECODER, request->configuration, &id);

	if (!status && request->has_v4_packets)
		status = library->ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON,
								 refuse_speculation, NULL);
	if (!status)
		status = library->ocsd_dt_set_gen_elem_outfn(tree, request->take_element,
							     request->context);
	if (!status)
		status = library->ocsd_dt_add_callback_mem_acc(
			tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, request->read_code,
			request->context);
	return status;
}

struct error *opencsd_create_tree(const struct opencsd *library,
				  const struct opencsd_request *request, dcd_tree_handle_t *tree)
{
	ocsd_err_t status = OCSD_ERR_MEM;

	pthread_mutex_lock(&library_lock);
	*tree = library->ocsd_create_dcd_tree(
		request->frames ? OCSD_TRC_SRC_FRAME_FORMATTED : OCSD_TRC_SRC_SINGLE,
		OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	if (*tree)
		status = equip_tree(library, request, *tree);
	pthread_mutex_unlock(&library_lock);
	if (status == OCSD_OK)
		return NULL;
	return error_create(ERROR_UNSUPPORTED, "OpenCSD has no decoder for this %s unit (error %d)",
			    request->protocol, status);
}

void opencsd_destroy_tree(const struct opencsd *library, dcd_tree_handle_t tree)
{
	if (!tree)
		return;
	pthread_mutex_lock(&library_lock);
	library->ocsd_destroy_dcd_tree(tree);
	pthread_mutex_unlock(&library_lock);
}
