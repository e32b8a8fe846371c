"""Task folders in, Task values out."""
