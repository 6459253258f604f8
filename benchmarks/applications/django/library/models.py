from django.db import models


class Shelf(models.Model):
    name = models.CharField(max_length=40, unique=True)

    class Meta:
        ordering = ("name",)
        verbose_name_plural = "shelves"

    def __str__(self):
        return self.name


class Book(models.Model):
    title = models.CharField(max_length=100)
    shelf = models.ForeignKey(Shelf, on_delete=models.PROTECT)
    year = models.PositiveIntegerField()
    pages = models.PositiveIntegerField()
    copies = models.PositiveIntegerField(default=1)
    lendable = models.BooleanField(default=True)
    notes = models.TextField(blank=True)

    def __str__(self):
        return self.title
