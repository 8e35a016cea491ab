from django.contrib.admin import AdminSite


class OpsAdminSite(AdminSite):
    site_header = site_title = "Ops Portal"
    site_url = None
