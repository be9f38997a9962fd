"""Plain records made from items: products, offers, breadcrumbs and others."""
