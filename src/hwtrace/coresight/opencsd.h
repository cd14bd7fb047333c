/* Arm's decoder library, loaded when a trace needs it. */
#pragma once

#include "base/error.h"

/* The library's name for this is also ours for something else. */
#define ARCH_UNKNOWN OCSD_ARCH_UNKNOWN
#include <opencsd/c_api/opencsd_c_api.h>
#undef ARCH_UNKNOWN

struct opencsd {
	typeof(ocsd_def_errlog_init) *ocsd_def_errlog_init;
	typeof(ocsd_create_dcd_tree) *ocsd_create_dcd_tree;
	typeof(ocsd_destroy_dcd_tree) *ocsd_destroy_dcd_tree;
	typeof(ocsd_dt_create_decoder) *ocsd_dt_create_decoder;
	typeof(ocsd_dt_set_gen_elem_outfn) *ocsd_dt_set_gen_elem_outfn;
	typeof(ocsd_dt_add_callback_mem_acc) *ocsd_dt_add_callback_mem_acc;
	typeof(ocsd_dt_attach_packet_callback) *ocsd_dt_attach_packet_callback;
	typeof(ocsd_dt_process_data) *ocsd_dt_process_data;
};

MUST_CHECK struct error *opencsd_load(struct opencsd *library);

/* A decoder for one trace unit. */
struct opencsd_request {
	bool frames; /* its bytes are in frames, among those of other units */
	bool has_v4_packets;
	const char *protocol;
	const void *configuration;
	FnTraceElemIn take_element;
	Fn_MemAcc_CB read_code;
	void *context;
};

/* It must not move once it is created. All zeros is safe to destroy. */
struct opencsd_tree {
	dcd_tree_handle_t handle;
	bool awaits_address; /* of an exception */
};

/* Any thread may call these. Different trees can decode at the same time. */
MUST_CHECK struct error *opencsd_create_tree(const struct opencsd *library,
					     const struct opencsd_request *request,
					     struct opencsd_tree *tree);
void opencsd_destroy_tree(const struct opencsd *library, struct opencsd_tree *tree);
