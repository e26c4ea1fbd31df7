build-o2/actors/server/http/web_assets.o: actors/server/http/web_assets.c \
 actors/server/http/web_assets.h base/buf.h base/alloc.h base/embed.h
actors/server/http/web_assets.h:
base/buf.h:
base/alloc.h:
base/embed.h:
build-o2/actors/server/http/web_assets.o: web/api.js
web/api.js:
build-o2/actors/server/http/web_assets.o: web/approval.js
web/approval.js:
build-o2/actors/server/http/web_assets.o: web/base.css
web/base.css:
build-o2/actors/server/http/web_assets.o: web/call_view.js
web/call_view.js:
build-o2/actors/server/http/web_assets.o: web/changes_view.js
web/changes_view.js:
build-o2/actors/server/http/web_assets.o: web/chart.js
web/chart.js:
build-o2/actors/server/http/web_assets.o: web/composer.js
web/composer.js:
build-o2/actors/server/http/web_assets.o: web/controls.js
web/controls.js:
build-o2/actors/server/http/web_assets.o: web/cost_page.js
web/cost_page.js:
build-o2/actors/server/http/web_assets.o: web/dialog.js
web/dialog.js:
build-o2/actors/server/http/web_assets.o: web/diff.css
web/diff.css:
build-o2/actors/server/http/web_assets.o: web/diff_view.js
web/diff_view.js:
build-o2/actors/server/http/web_assets.o: web/dom.js
web/dom.js:
build-o2/actors/server/http/web_assets.o: web/drafts.js
web/drafts.js:
build-o2/actors/server/http/web_assets.o: web/entries.js
web/entries.js:
build-o2/actors/server/http/web_assets.o: web/format.js
web/format.js:
build-o2/actors/server/http/web_assets.o: web/icon.svg
web/icon.svg:
build-o2/actors/server/http/web_assets.o: web/index.html
web/index.html:
build-o2/actors/server/http/web_assets.o: web/job.css
web/job.css:
build-o2/actors/server/http/web_assets.o: web/job_actions.js
web/job_actions.js:
build-o2/actors/server/http/web_assets.o: web/job_feed.js
web/job_feed.js:
build-o2/actors/server/http/web_assets.o: web/job_form.js
web/job_form.js:
build-o2/actors/server/http/web_assets.o: web/job_list.js
web/job_list.js:
build-o2/actors/server/http/web_assets.o: web/job_page.js
web/job_page.js:
build-o2/actors/server/http/web_assets.o: web/line_diff.js
web/line_diff.js:
build-o2/actors/server/http/web_assets.o: web/main.js
web/main.js:
build-o2/actors/server/http/web_assets.o: web/markdown.js
web/markdown.js:
build-o2/actors/server/http/web_assets.o: web/memory_editor.js
web/memory_editor.js:
build-o2/actors/server/http/web_assets.o: web/memory_file.js
web/memory_file.js:
build-o2/actors/server/http/web_assets.o: web/memory_history.js
web/memory_history.js:
build-o2/actors/server/http/web_assets.o: web/memory_page.js
web/memory_page.js:
build-o2/actors/server/http/web_assets.o: web/memory_store.js
web/memory_store.js:
build-o2/actors/server/http/web_assets.o: web/menu.js
web/menu.js:
build-o2/actors/server/http/web_assets.o: web/pages.css
web/pages.css:
build-o2/actors/server/http/web_assets.o: web/patch.js
web/patch.js:
build-o2/actors/server/http/web_assets.o: web/proposals_page.js
web/proposals_page.js:
build-o2/actors/server/http/web_assets.o: web/router.js
web/router.js:
build-o2/actors/server/http/web_assets.o: web/shortcuts.js
web/shortcuts.js:
build-o2/actors/server/http/web_assets.o: web/sign_in.js
web/sign_in.js:
build-o2/actors/server/http/web_assets.o: web/sse.js
web/sse.js:
build-o2/actors/server/http/web_assets.o: web/states.js
web/states.js:
build-o2/actors/server/http/web_assets.o: web/theme.js
web/theme.js:
build-o2/actors/server/http/web_assets.o: web/transcript.js
web/transcript.js:
build-o2/actors/server/http/web_assets.o: web/waiting.js
web/waiting.js:
