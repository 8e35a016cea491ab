"""A saga engine on the Django ORM and django-q2. It knows nothing of food or money."""
