#pragma once

#define HOTLINE_VERSION "0.1.0"
