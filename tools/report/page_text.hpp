// Declares the text of page.html, page.css and the scripts, which the build compiles into the command.
#pragma once

namespace stepprof::page {

extern const char* const kHtml;
extern const char* const kCss;
extern const char* const kScript;

}  // namespace stepprof::page
