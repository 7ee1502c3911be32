/* Folders of our own making. */
#ifndef UNWINDIFF_HARNESS_SYSTEM_FOLDER_H
#define UNWINDIFF_HARNESS_SYSTEM_FOLDER_H

/* Removes a folder and all that is in it, without following links. What cannot be removed is left. */
void folder_remove(const char *path);

#endif
