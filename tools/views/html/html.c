#include "views/html/html.h"

#include "views/html/assets.h"
#include "views/html/page_data.h"

#define PREAMBLE "<!doctype html>\n<!-- A report by uvscope -->\n"

const struct output_kind html_output = {"an HTML report", PREAMBLE};

// As a content security policy names a script or style.
static char *digest_of(const char *text) {
  guint8 digest[32];
  gsize size = sizeof digest;
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(checksum, (const guchar *)text, -1);
  g_checksum_get_digest(checksum, digest, &size);
  return g_base64_encode(digest, size);
}

static void write_head(FILE *file) {
  g_autofree char *script = digest_of(page_script);
  g_autofree char *style = digest_of(page_style);
  fprintf(file,
          PREAMBLE "<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                   "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                   "script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; base-uri 'none'; "
                   "form-action 'none'\">\n<style>%s</style>\n",
          script, style, page_style);
}

// With no "<" in it, nothing in the data can end its element.
static int write_without_tags(const char *json, size_t size, void *file) {
  for (const char *at = json; at < json + size; at++)
    if (*at == '<')
      fputs("\\u003c", file);
    else
      fputc(*at, file);
  return 0;
}

void html_report(FILE *file, const struct summary *summary, struct page_notes *notes,
                 const json_t *baseline) {
  json_t *data = page_data(summary, notes, baseline);
  write_head(file);
  fprintf(file, "%s<script id=\"data\" type=\"application/json\">", page_markup);
  json_dump_callback(data, write_without_tags, file, JSON_COMPACT | JSON_REAL_PRECISION(15));
  fprintf(file, "</script>\n<script>%s</script>\n</html>\n", page_script);
  json_decref(data);
}
