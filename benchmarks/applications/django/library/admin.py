from django.contrib import admin

from .models import Book, Shelf

admin.site.site_header = "Library"
admin.site.register(Shelf)


@admin.register(Book)
class BookAdmin(admin.ModelAdmin):
    list_display = ("title", "shelf", "year", "pages", "copies", "lendable")
    list_filter = ("shelf", "lendable")
    list_per_page = 25
    search_fields = ("title",)
