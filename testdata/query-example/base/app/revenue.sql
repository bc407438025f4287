SELECT toDate(at) AS day, sum(amount) AS revenue
FROM shop.orders
WHERE country = {country:String} AND at >= {since:DateTime}
GROUP BY day ORDER BY day;
