#pragma once

#define REINS_VERSION "0.1.0"
