/* The image calls of the second interface to media processing. Link with -lacl_dvpp_mpi.
 *
 * Names follow the programs that use them. Layouts and error codes are Uncanny's own, so a program
 * must be compiled against this header. After a failure, aclGetRecentErrMsg gives the cause.
 * A timeout is in milliseconds, and -1 is none. */
#ifndef UNCANNY_HI_DVPP_H
#define UNCANNY_HI_DVPP_H

#include "../error_codes/rt_error_codes.h"
#include "pixel_formats.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef char hi_char;
typedef uint8_t hi_u8;
typedef uint16_t hi_u16;
typedef int32_t hi_s32;
typedef uint32_t hi_u32;
typedef int64_t hi_s64;
typedef unsigned long long hi_u64;
typedef void hi_void;
typedef hi_s32 hi_vpc_chn, hi_vdec_chn, hi_venc_chn, hi_pngd_chn;

#define HI_SUCCESS 0
#define HI_FAILURE (-1)
#define HI_NULL 0L
#define HI_ERR_VDEC_BUF_EMPTY ACL_ERROR_RT_REPORT_TIMEOUT
#define HI_ERR_PNGD_BUF_EMPTY ACL_ERROR_RT_REPORT_TIMEOUT
/* Never returned, since a file is decoded as it is sent. */
#define HI_ERR_VDEC_BUF_FULL ACL_ERROR_RT_RESOURCE_ALLOC_FAIL
#define HI_ERR_PNGD_BUF_FULL ACL_ERROR_RT_RESOURCE_ALLOC_FAIL
#define DEFAULT_ALIGN 32
#define VDEC_MAX_CHN_NUM 256
#define PNGD_MAX_CHN_NUM 128
#define HI_VENC_JPEG_QT_COEF_NUM 64
#ifndef ALIGN_UP
#define ALIGN_UP(x, a) ((((x) + ((a) - 1)) / (a)) * (a))
#endif

typedef acldvppPixelFormat hi_pixel_format;
#define HI_PIXEL_FORMAT_YUV_400 PIXEL_FORMAT_YUV_400
#define HI_PIXEL_FORMAT_YUV_SEMIPLANAR_420 PIXEL_FORMAT_YUV_SEMIPLANAR_420
#define HI_PIXEL_FORMAT_YVU_SEMIPLANAR_420 PIXEL_FORMAT_YVU_SEMIPLANAR_420
#define HI_PIXEL_FORMAT_YUV_SEMIPLANAR_422 PIXEL_FORMAT_YUV_SEMIPLANAR_422
#define HI_PIXEL_FORMAT_YVU_SEMIPLANAR_422 PIXEL_FORMAT_YVU_SEMIPLANAR_422
#define HI_PIXEL_FORMAT_YUV_SEMIPLANAR_444 PIXEL_FORMAT_YUV_SEMIPLANAR_444
#define HI_PIXEL_FORMAT_YVU_SEMIPLANAR_444 PIXEL_FORMAT_YVU_SEMIPLANAR_444
#define HI_PIXEL_FORMAT_YUYV_PACKED_422 PIXEL_FORMAT_YUYV_PACKED_422
#define HI_PIXEL_FORMAT_UYVY_PACKED_422 PIXEL_FORMAT_UYVY_PACKED_422
#define HI_PIXEL_FORMAT_YVYU_PACKED_422 PIXEL_FORMAT_YVYU_PACKED_422
#define HI_PIXEL_FORMAT_VYUY_PACKED_422 PIXEL_FORMAT_VYUY_PACKED_422
#define HI_PIXEL_FORMAT_YUV_PACKED_444 PIXEL_FORMAT_YUV_PACKED_444
#define HI_PIXEL_FORMAT_RGB_888 PIXEL_FORMAT_RGB_888
#define HI_PIXEL_FORMAT_BGR_888 PIXEL_FORMAT_BGR_888
#define HI_PIXEL_FORMAT_ARGB_8888 PIXEL_FORMAT_ARGB_8888
#define HI_PIXEL_FORMAT_ABGR_8888 PIXEL_FORMAT_ABGR_8888
#define HI_PIXEL_FORMAT_RGBA_8888 PIXEL_FORMAT_RGBA_8888
#define HI_PIXEL_FORMAT_BGRA_8888 PIXEL_FORMAT_BGRA_8888
#define HI_PIXEL_FORMAT_YUV_SEMIPLANAR_440 PIXEL_FORMAT_YUV_SEMIPLANAR_440
#define HI_PIXEL_FORMAT_YVU_SEMIPLANAR_440 PIXEL_FORMAT_YVU_SEMIPLANAR_440
#define HI_PIXEL_FORMAT_FLOAT32 PIXEL_FORMAT_FLOAT32
#define HI_PIXEL_FORMAT_BUTT PIXEL_FORMAT_BUTT
#define HI_PIXEL_FORMAT_UNKNOWN PIXEL_FORMAT_UNKNOWN

typedef enum hi_bool ACL_ENUM_BASE { HI_FALSE, HI_TRUE } hi_bool;
typedef enum hi_payload_type ACL_ENUM_BASE {
  HI_PT_JPEG = 26,
  HI_PT_H264 = 96,
  HI_PT_H265 = 265,
  HI_PT_PNG = 1025
} hi_payload_type;
typedef enum hi_mod_id ACL_ENUM_BASE { HI_ID_VPC, HI_ID_VDEC, HI_ID_VENC, HI_ID_VGS } hi_mod_id;
typedef enum hi_module_type ACL_ENUM_BASE { HI_MOD_VPC, HI_MOD_VENC } hi_module_type;
typedef enum hi_csc_matrix ACL_ENUM_BASE {
  HI_CSC_MATRIX_BT601_WIDE,
  HI_CSC_MATRIX_BT601_NARROW,
  HI_CSC_MATRIX_BT709_WIDE,
  HI_CSC_MATRIX_BT709_NARROW,
  HI_CSC_MATRIX_BT2020_WIDE,
  HI_CSC_MATRIX_BT2020_NARROW
} hi_csc_matrix;
typedef enum hi_vpc_bord_type ACL_ENUM_BASE {
  HI_BORDER_CONSTANT,
  HI_BORDER_REPLICATE,
  HI_BORDER_REFLECT,
  HI_BORDER_REFLECT_101
} hi_vpc_bord_type;
typedef enum hi_data_bit_width ACL_ENUM_BASE {
  HI_DATA_BIT_WIDTH_8,
  HI_DATA_BIT_WIDTH_10,
  HI_DATA_BIT_WIDTH_12,
  HI_DATA_BIT_WIDTH_14,
  HI_DATA_BIT_WIDTH_16
} hi_data_bit_width;
typedef enum hi_compress_mode ACL_ENUM_BASE {
  HI_COMPRESS_MODE_NONE,
  HI_COMPRESS_MODE_HFBC
} hi_compress_mode;
typedef enum hi_video_format ACL_ENUM_BASE { HI_VIDEO_FORMAT_LINEAR } hi_video_format;
typedef enum hi_video_field ACL_ENUM_BASE { HI_VIDEO_FIELD_FRAME } hi_video_field;
typedef enum hi_dynamic_range ACL_ENUM_BASE { HI_DYNAMIC_RANGE_SDR8 } hi_dynamic_range;
typedef enum hi_color_gamut ACL_ENUM_BASE {
  HI_COLOR_GAMUT_BT601,
  HI_COLOR_GAMUT_BT709
} hi_color_gamut;
typedef enum hi_vdec_send_mode ACL_ENUM_BASE { HI_VDEC_SEND_MODE_FRAME = 1 } hi_vdec_send_mode;
typedef enum hi_video_dec_mode ACL_ENUM_BASE { HI_VIDEO_DEC_MODE_IPB } hi_video_dec_mode;
typedef enum hi_venc_pic_recv_mode ACL_ENUM_BASE { HI_VENC_PIC_RECV_SINGLE } hi_venc_pic_recv_mode;
typedef enum hi_jpeg_raw_format ACL_ENUM_BASE {
  HI_JPEG_RAW_FORMAT_YUV444,
  HI_JPEG_RAW_FORMAT_YUV422,
  HI_JPEG_RAW_FORMAT_YUV420,
  HI_JPEG_RAW_FORMAT_YUV440,
  HI_JPEG_RAW_FORMAT_YUV400
} hi_jpeg_raw_format;
typedef enum hi_png_color_format ACL_ENUM_BASE {
  HI_PNG_COLOR_FORMAT_GRAY,
  HI_PNG_COLOR_FORMAT_RGB,
  HI_PNG_COLOR_FORMAT_AGRAY,
  HI_PNG_COLOR_FORMAT_ARGB
} hi_png_color_format;

/* The system. */

typedef struct hi_img_base_info {
  hi_u32 width, height;
  hi_pixel_format pixel_format;
} hi_img_base_info;

typedef struct hi_img_align_info {
  hi_u32 width_stride, height_stride, img_buf_size;
} hi_img_align_info;

hi_s32 hi_mpi_sys_init(void);
hi_s32 hi_mpi_sys_exit(void);
hi_s32 hi_mpi_dvpp_malloc(hi_u32 device, void** memory, hi_u64 size);
hi_s32 hi_mpi_dvpp_free(void* memory);
hi_s32 hi_mpi_sys_get_image_align_info(const hi_module_type* modules, hi_u32 count,
                                       const hi_img_base_info* picture, hi_img_align_info* result);
hi_s32 hi_mpi_sys_set_chn_csc_matrix(hi_mod_id module, hi_s32 channel, hi_csc_matrix matrix,
                                     void* coefficients);

/* Operations on pictures. Each gives a task to wait for. Interpolation: 0 bilinear, 1 nearest. */

typedef struct hi_vpc_chn_attr {
  hi_s32 attr;
  hi_u32 pic_width, pic_height;
} hi_vpc_chn_attr;

typedef struct hi_vpc_pic_info {
  void* picture_address;
  hi_u32 picture_buffer_size, picture_width, picture_height, picture_width_stride,
      picture_height_stride;
  hi_pixel_format picture_format;
} hi_vpc_pic_info;

typedef struct hi_vpc_crop_region {
  hi_u32 top_offset, left_offset, crop_width, crop_height;
} hi_vpc_crop_region;

typedef struct hi_vpc_resize_info {
  hi_u32 resize_width, resize_height, interpolation;
} hi_vpc_resize_info;

typedef struct hi_vpc_scalar {
  double val[4];
} hi_vpc_scalar;

typedef struct hi_vpc_crop_region_info {
  hi_vpc_pic_info dest_pic_info;
  hi_vpc_crop_region crop_region;
} hi_vpc_crop_region_info;

typedef struct hi_vpc_crop_resize_region {
  hi_vpc_pic_info dest_pic_info;
  hi_vpc_crop_region crop_region;
  hi_vpc_resize_info resize_info;
} hi_vpc_crop_resize_region;

typedef struct hi_vpc_crop_resize_paste_region {
  hi_vpc_pic_info dest_pic_info;
  hi_vpc_crop_region crop_region;
  hi_vpc_resize_info resize_info;
  hi_u32 dest_top_offset, dest_left_offset;
} hi_vpc_crop_resize_paste_region;

typedef struct hi_vpc_crop_resize_border_region {
  hi_vpc_pic_info dest_pic_info;
  hi_vpc_crop_region crop_region;
  hi_vpc_resize_info resize_info;
  hi_u32 dest_top_offset, dest_left_offset;
  hi_vpc_bord_type border_type;
  hi_vpc_scalar scalar_value;
} hi_vpc_crop_resize_border_region;

typedef struct hi_vpc_make_border_info {
  hi_u32 top, bottom, left, right;
  hi_vpc_bord_type border_type;
  hi_vpc_scalar scalar_value;
} hi_vpc_make_border_info;

typedef struct hi_vpc_histogram_config {
  hi_u32 histogram_y_or_r[256], histogram_u_or_g[256], histogram_v_or_b[256];
} hi_vpc_histogram_config;

typedef struct hi_vpc_lut_remap {
  hi_u8 map_value_y_or_r[256], map_value_u_or_g[256], map_value_v_or_b[256];
} hi_vpc_lut_remap;

hi_s32 hi_mpi_vpc_create_chn(hi_vpc_chn channel, const hi_vpc_chn_attr* attributes);
hi_s32 hi_mpi_vpc_sys_create_chn(hi_vpc_chn* channel, const hi_vpc_chn_attr* attributes);
hi_s32 hi_mpi_vpc_destroy_chn(hi_vpc_chn channel);
hi_s32 hi_mpi_vpc_get_process_result(hi_vpc_chn channel, hi_u32 task, hi_s32 timeout);
hi_s32 hi_mpi_vpc_resize(hi_vpc_chn channel, const hi_vpc_pic_info* source, hi_vpc_pic_info* target,
                         double fx, double fy, hi_u32 interpolation, hi_u32* task, hi_s32 timeout);
hi_s32 hi_mpi_vpc_convert_color(hi_vpc_chn channel, const hi_vpc_pic_info* source,
                                hi_vpc_pic_info* target, hi_u32* task, hi_s32 timeout);
hi_s32 hi_mpi_vpc_copy_make_border(hi_vpc_chn channel, const hi_vpc_pic_info* source,
                                   hi_vpc_pic_info* target, hi_vpc_make_border_info border,
                                   hi_u32* task, hi_s32 timeout);
hi_s32 hi_mpi_vpc_crop(hi_vpc_chn channel, const hi_vpc_pic_info* source,
                       hi_vpc_crop_region_info* regions, hi_u32 count, hi_u32* task,
                       hi_s32 timeout);
hi_s32 hi_mpi_vpc_crop_resize(hi_vpc_chn channel, const hi_vpc_pic_info* source,
                              hi_vpc_crop_resize_region* regions, hi_u32 count, hi_u32* task,
                              hi_s32 timeout);
hi_s32 hi_mpi_vpc_crop_resize_paste(hi_vpc_chn channel, const hi_vpc_pic_info* source,
                                    hi_vpc_crop_resize_paste_region* regions, hi_u32 count,
                                    hi_u32* task, hi_s32 timeout);
hi_s32 hi_mpi_vpc_batch_crop_resize_paste(hi_vpc_chn channel, const hi_vpc_pic_info** sources,
                                          hi_u32 source_count,
                                          hi_vpc_crop_resize_paste_region* regions, hi_u32* counts,
                                          hi_u32* task, hi_s32 timeout);
hi_s32 hi_mpi_vpc_crop_resize_make_border(hi_vpc_chn channel, const hi_vpc_pic_info* source,
                                          hi_vpc_crop_resize_border_region* regions, hi_u32 count,
                                          hi_u32* task, hi_s32 timeout);
hi_s32 hi_mpi_vpc_batch_crop_resize_make_border(hi_vpc_chn channel, const hi_vpc_pic_info** sources,
                                                hi_u32 source_count,
                                                hi_vpc_crop_resize_border_region* regions,
                                                hi_u32* counts, hi_u32* task, hi_s32 timeout);
hi_s32 hi_mpi_vpc_pyrdown(hi_vpc_chn channel, const hi_vpc_pic_info* source,
                          hi_vpc_pic_info* levels, hi_u32 count, int8_t (*weights)[5],
                          hi_u16 divisor, hi_vpc_make_border_info border, hi_u32* task,
                          hi_s32 timeout);
hi_s32 hi_mpi_vpc_calc_hist(hi_vpc_chn channel, const hi_vpc_pic_info* source,
                            hi_vpc_histogram_config* result, hi_u32* task, hi_s32 timeout);
hi_s32 hi_mpi_vpc_equalize_hist(hi_vpc_chn channel, const hi_vpc_pic_info* source,
                                hi_vpc_pic_info* target, const hi_vpc_lut_remap* tables,
                                hi_u32* task, hi_s32 timeout);

/* Decoding JPEG and PNG. Channels for video are refused. */
typedef hi_vpc_pic_info hi_pic_info;

typedef struct hi_img_info {
  hi_u32 width, height, width_stride, height_stride, img_buf_size;
} hi_img_info;

typedef struct hi_img_stream {
  hi_payload_type type;
  hi_u8* addr;
  hi_u32 len;
  hi_u64 pts;
} hi_img_stream;

typedef struct hi_vdec_stream {
  hi_bool end_of_frame, end_of_stream, need_display;
  hi_u64 pts, private_data;
  hi_u32 len;
  hi_u8* addr;
} hi_vdec_stream;

typedef struct hi_vdec_pic_info {
  hi_u32 width, height, width_stride, height_stride;
  hi_pixel_format pixel_format;
  hi_u64 vir_addr;
  hi_u32 buffer_size;
} hi_vdec_pic_info;

typedef struct hi_pic_buf_attr {
  hi_u32 width, height, align;
  hi_data_bit_width bit_width;
  hi_pixel_format pixel_format;
  hi_compress_mode compress_mode;
} hi_pic_buf_attr;

typedef struct hi_vdec_chn_attr {
  hi_payload_type type;
  hi_vdec_send_mode mode;
  hi_u32 pic_width, pic_height, stream_buf_size, frame_buf_size, frame_buf_cnt;
} hi_vdec_chn_attr;

typedef struct hi_vdec_chn_param {
  hi_u32 display_frame_num;
  struct {
    hi_pixel_format pixel_format;
    hi_u32 alpha;
  } pic_param;
} hi_vdec_chn_param;

typedef struct hi_vdec_chn_status {
  hi_u32 left_stream_bytes, left_stream_frames, left_decoded_frames;
} hi_vdec_chn_status;

typedef struct hi_vdec_supplement_info {
  hi_u32 reserved;
} hi_vdec_supplement_info;

typedef struct hi_pngd_chn_attr {
  hi_u32 stream_que_cnt;
} hi_pngd_chn_attr;

typedef struct hi_video_frame {
  hi_u32 width, height;
  hi_video_field field;
  hi_pixel_format pixel_format;
  hi_video_format video_format;
  hi_compress_mode compress_mode;
  hi_dynamic_range dynamic_range;
  hi_color_gamut color_gamut;
  hi_u32 header_stride[3], width_stride[3], height_stride[3];
  void* header_virt_addr[3];
  void* virt_addr[3];
  hi_u32 time_ref;
  hi_u64 pts;
  hi_u32 frame_flag /* 0, or 1 if decoding failed. */;
} hi_video_frame;

typedef struct hi_video_frame_info {
  hi_video_frame v_frame;
  hi_u32 pool_id;
  hi_mod_id mod_id;
} hi_video_frame_info;

hi_u32 hi_vdec_get_pic_buf_size(hi_payload_type type, hi_pic_buf_attr* picture);
hi_s32 hi_mpi_dvpp_get_image_info(hi_payload_type type, const hi_vdec_stream* file,
                                  hi_img_info* result);
hi_s32 hi_mpi_vdec_get_jpegd_output_info(const hi_vdec_stream* file, hi_pixel_format format,
                                         hi_img_info* result);
hi_s32 hi_mpi_vdec_create_chn(hi_vdec_chn channel, const hi_vdec_chn_attr* attributes);
hi_s32 hi_mpi_vdec_get_chn_attr(hi_vdec_chn channel, hi_vdec_chn_attr* attributes);
hi_s32 hi_mpi_vdec_get_chn_param(hi_vdec_chn channel, hi_vdec_chn_param* parameters);
hi_s32 hi_mpi_vdec_set_chn_param(hi_vdec_chn channel, const hi_vdec_chn_param* parameters);
hi_s32 hi_mpi_vdec_destroy_chn(hi_vdec_chn channel);
hi_s32 hi_mpi_vdec_reset_chn(hi_vdec_chn channel);
hi_s32 hi_mpi_vdec_start_recv_stream(hi_vdec_chn channel);
hi_s32 hi_mpi_vdec_stop_recv_stream(hi_vdec_chn channel);
hi_s32 hi_mpi_vdec_query_status(hi_vdec_chn channel, hi_vdec_chn_status* status);
hi_s32 hi_mpi_vdec_send_stream(hi_vdec_chn channel, const hi_vdec_stream* file,
                               hi_vdec_pic_info* output, hi_s32 timeout);
hi_s32 hi_mpi_vdec_get_frame(hi_vdec_chn channel, hi_video_frame_info* frame,
                             hi_vdec_supplement_info* supplement, hi_vdec_stream* file,
                             hi_s32 timeout);
hi_s32 hi_mpi_vdec_release_frame(hi_vdec_chn channel, const hi_video_frame_info* frame);
hi_s32 hi_mpi_png_get_image_info(const hi_img_stream* file, hi_img_info* result);
hi_s32 hi_mpi_pngd_create_chn(hi_pngd_chn channel, const hi_pngd_chn_attr* attributes);
hi_s32 hi_mpi_pngd_destroy_chn(hi_pngd_chn channel);
hi_s32 hi_mpi_pngd_send_stream(hi_pngd_chn channel, const hi_img_stream* file, hi_pic_info* output,
                               hi_s32 timeout);
hi_s32 hi_mpi_pngd_get_image_data(hi_pngd_chn channel, hi_pic_info* output, hi_img_stream* file,
                                  hi_s32 timeout);

/* Encoding JPEG. Only qfactor sets the quality: tables of quantisation are not used. */

typedef struct hi_video_size {
  hi_u32 width, height;
} hi_video_size;

typedef struct hi_venc_attr {
  hi_payload_type type;
  hi_u32 max_pic_width, max_pic_height, buf_size, profile;
  hi_bool is_by_frame;
  hi_u32 pic_width, pic_height;
  struct {
    hi_bool dcf_en;
    hi_venc_pic_recv_mode recv_mode;
    struct {
      hi_u8 large_thumbnail_num;
    } mpf_cfg;
  } jpeg_attr;
} hi_venc_attr;

typedef struct hi_venc_chn_attr {
  hi_venc_attr venc_attr;
} hi_venc_chn_attr;

typedef struct hi_venc_start_param {
  hi_s32 recv_pic_num;
} hi_venc_start_param;

typedef struct hi_venc_chn_status {
  hi_u32 cur_packs;
} hi_venc_chn_status;

typedef struct hi_venc_jpeg_param {
  hi_u32 qfactor;
  hi_u8 y_qt[64], cb_qt[64], cr_qt[64];
} hi_venc_jpeg_param;

typedef struct hi_venc_pack {
  hi_u8* addr;
  hi_u32 len, offset;
  hi_u64 pts, input_addr;
} hi_venc_pack;

typedef struct hi_venc_stream {
  hi_venc_pack* pack;
  hi_u32 pack_cnt;
} hi_venc_stream;

hi_s32 hi_mpi_venc_create_chn(hi_venc_chn channel, const hi_venc_chn_attr* attributes);
hi_s32 hi_mpi_venc_destroy_chn(hi_venc_chn channel);
hi_s32 hi_mpi_venc_start_chn(hi_venc_chn channel, const hi_venc_start_param* parameters);
hi_s32 hi_mpi_venc_stop_chn(hi_venc_chn channel);
hi_s32 hi_mpi_venc_get_jpeg_param(hi_venc_chn channel, hi_venc_jpeg_param* parameters);
hi_s32 hi_mpi_venc_set_jpeg_param(hi_venc_chn channel, const hi_venc_jpeg_param* parameters);
hi_s32 hi_mpi_venc_get_jpege_predicted_size(const hi_video_frame_info* frame,
                                            const hi_venc_jpeg_param* parameters, hi_u32* size);
hi_s32 hi_mpi_venc_send_frame(hi_venc_chn channel, const hi_video_frame_info* frame,
                              hi_s32 timeout);
hi_s32 hi_mpi_venc_send_jpege_frame(hi_venc_chn channel, const hi_video_frame_info* frame,
                                    hi_img_stream* output, hi_s32 timeout);
hi_s32 hi_mpi_venc_query_status(hi_venc_chn channel, hi_venc_chn_status* status);
hi_s32 hi_mpi_venc_get_stream(hi_venc_chn channel, hi_venc_stream* files, hi_s32 timeout);
hi_s32 hi_mpi_venc_release_stream(hi_venc_chn channel, hi_venc_stream* files);

/* Waiting for any of several encoders to have a file. At the timeout, the count is 0. */
enum { HI_DVPP_EPOLL_IN = 1, HI_DVPP_EPOLL_CTL_ADD = 1, HI_DVPP_EPOLL_CTL_DEL = 2 };

typedef struct hi_dvpp_epoll_event {
  hi_u32 events;
  void* data;
} hi_dvpp_epoll_event;

hi_s32 hi_mpi_venc_get_fd(hi_venc_chn channel);
hi_s32 hi_mpi_sys_create_epoll(hi_s32 size, hi_s32* epoll);
hi_s32 hi_mpi_sys_close_epoll(hi_s32 epoll);
hi_s32 hi_mpi_sys_ctl_epoll(hi_s32 epoll, hi_s32 operation, hi_s32 fd, hi_dvpp_epoll_event* event);
hi_s32 hi_mpi_sys_wait_epoll(hi_s32 epoll, hi_dvpp_epoll_event* events, hi_s32 room, hi_s32 timeout,
                             hi_s32* count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
